"""The built-in types. Each module declares a few, and is imported only when a program uses one of them."""

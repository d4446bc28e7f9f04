"""Run-time descriptors of a compiled program. They are data: nothing here touches a file, clock or database."""

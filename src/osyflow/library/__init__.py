"""What Osy# code calls: values, errors, arithmetic, formatting, and every built-in type's members.

`declare` says how the compiler finds a member. Generated code also calls `values`, `arithmetic`, `comparison`,
`formatting`, `utf16` and `errors.translate` directly, and `json` converts values at the product's boundary.

This package imports no other part of Osyflow. It never reads a clock, makes an id, draws a random number, logs or calls
out except through `context.current`.
"""

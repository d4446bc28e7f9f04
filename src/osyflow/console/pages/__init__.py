"""The pages. Each is a function of a `Visit` and of the parts of its address, and runs on a thread of the site's."""

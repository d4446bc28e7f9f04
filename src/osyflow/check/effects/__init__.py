"""What each piece of code can do through all that it calls, and where the language forbids that.

Every pass here is linear in the size of the program, and none recurses along calls.
"""

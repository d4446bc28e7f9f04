"""Turns workflows into symbols, and judges the rules that tie their parts together.

It never runs or orders anything: the engine gives the parts their meaning.
"""

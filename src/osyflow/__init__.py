"""Durable workflows written in Osy#."""

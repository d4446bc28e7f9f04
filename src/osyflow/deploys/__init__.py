"""Deploys: making a program the database's current version."""

from osyflow.deploys.applying import ensure

__all__ = ["ensure"]

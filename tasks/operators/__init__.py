"""The operator space: a route (the kind of image), a skill to amplify and an answer contract, composed."""

from verimill.tasks.operators.catalogue import Catalogue, Operator, load_catalogue

__all__ = ["Catalogue", "Operator", "load_catalogue"]

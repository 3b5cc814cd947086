"""The composed style: the teacher only reads values. Operators word the questions, and programs answer them."""

from verimill.tasks.composed import evolver, judge, solver


class Composed:
    route = staticmethod(evolver.route)
    propose = staticmethod(evolver.propose)
    review = staticmethod(judge.review)
    rewrite = staticmethod(evolver.rewrite)
    solve = staticmethod(solver.solve)
    refute = staticmethod(solver.refute)

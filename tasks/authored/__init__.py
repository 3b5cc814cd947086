"""The authored style: the teacher writes questions, solutions and refutations itself."""

from verimill.tasks.authored import evolver, judge, refuter, router, solver


class Authored:
    route = staticmethod(router.route)
    propose = staticmethod(evolver.propose)
    review = staticmethod(judge.review)
    rewrite = staticmethod(evolver.rewrite)
    solve = staticmethod(solver.solve)
    refute = staticmethod(refuter.refute)

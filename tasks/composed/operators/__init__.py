"""The typed operators. A new one is a class, its wordings and a place in this list."""

from verimill.tasks.composed.operators.amounts import BarLength, Basket, GroupGap, ShiftedSpread, SliceAngle, TopShare
from verimill.tasks.composed.operators.base import Operator
from verimill.tasks.composed.operators.means import Blend, Lead, Mean, MeanAbove, ReachMean, WithoutTop
from verimill.tasks.composed.operators.order import FarPairs, NearestMean, Ranking, Spread, WidestGap
from verimill.tasks.composed.operators.trends import FastestChange, GrowthGap, OffLine

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for operator in (
        *(Spread(), Ranking(), NearestMean(), FarPairs(), WidestGap()),
        *(Mean(), Lead(), MeanAbove(), ReachMean(), WithoutTop(), Blend()),
        *(GroupGap(), TopShare(), ShiftedSpread(), BarLength(), SliceAngle(), Basket()),
        *(FastestChange(), GrowthGap(), OffLine()),
    )
}

"""How far feedback can move a link."""

# The most that is added to a link's confidence, or taken from it.
MOST_CONFIDENCE = 0.15
# The most that a walk multiplies or divides its odds by.
MOST_ODDS = 2.0
# So many votes in one direction go half of the way.
_HALF_WAY = 2


def weight_of(votes: float) -> float:
    """From -1 to 1, for the votes in favour less those against."""
    return round(votes / (abs(votes) + _HALF_WAY), 2)

"""All that one drone keeps about people, besides each person's own track."""

from tracking.common.records import dtype_of
from tracking.perception.people.search import Search
from tracking.perception.people.trail import Trail


class Crowd(Search, Trail):
    """Who the target is, where they may have gone, and the way that they have come."""


CROWD = dtype_of(Crowd)

"""Gives each note its groups. Where both faces were seen, a group holds only notes whose other faces agree too."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from counterd.verdict.grouping.clusters import WITNESSES, Cluster, Clustering, Lying
from counterd.verdict.grouping.prints import Describer, Print

FEWEST = 2
Faces = Sequence[Print | None]  # of one note; None for a blank one


@dataclass(frozen=True)
class KnownGroup:
    number: int
    witnesses: list[Lying]
    other_face: int | None = None


@dataclass(frozen=True)
class Place:
    group: int
    turned: bool


@dataclass(frozen=True)
class _Found:
    cluster: int
    rank: int
    turned: bool


_Key = tuple[int, int | None]  # a face's cluster, and that of the note's other face


def sort_notes(
    notes: Sequence[Faces],
    describer: Describer,
    known: Sequence[KnownGroup] = (),
    *,
    first_number: int = 1,
    fewest: int = FEWEST,
) -> dict[int, list[Place]]:
    """For each note that is no stray, by its index, a place for each face. The most typical notes come first."""
    seeds = [Cluster(group.witnesses[:WITNESSES], group.number) for group in known]
    singles = [Cluster([Lying(face)]) for faces in notes for face in faces if face]
    clusters = Clustering(describer).gather(seeds + singles)
    where = {
        each.face: _Found(index, rank, each.turned)
        for index, cluster in enumerate(clusters)
        for rank, each in enumerate(cluster.members)
    }
    found = {index: [where[x] for x in faces if x] for index, faces in enumerate(notes) if all(faces)}
    # The same face twice is no note.
    found = {index: own for index, own in found.items() if len({each.cluster for each in own}) == len(own)}
    cluster_of = {cluster.known: index for index, cluster in enumerate(clusters) if cluster.known}
    groups = {(cluster_of[x.number], cluster_of.get(x.other_face or 0)): Place(x.number, False) for x in known}

    members: dict[_Key, list[_Found]] = defaultdict(list)
    for own in found.values():
        for key, face in zip(_keys(own), own, strict=True):
            members[key].append(face)
    _number_new_groups(groups, members, first_number, fewest)

    def places(own: list[_Found]) -> list[Place]:
        pairs = zip(_keys(own), own, strict=True)
        return [Place(groups[key].group, groups[key].turned ^ face.turned) for key, face in pairs if key in groups]

    by_rank = sorted(found, key=lambda index: found[index][0].rank)
    return {index: placed for index in by_rank if len(placed := places(found[index])) == len(found[index])}


def _keys(faces: list[_Found]) -> list[_Key]:
    if len(faces) == 1:
        return [(faces[0].cluster, None)]
    return [(faces[0].cluster, faces[1].cluster), (faces[1].cluster, faces[0].cluster)]


def _number_new_groups(groups: dict[_Key, Place], members: dict[_Key, list[_Found]], first: int, fewest: int) -> None:
    """The largest first, and the two faces of a design together. A group's picture lies as most of its notes do."""
    numbers = count(first)
    for key in sorted(members, key=lambda key: (key[1] is None, -len(members[key]))):
        if key in groups:
            continue
        cluster, other = key
        same_print = [place for (own, _), place in groups.items() if own == cluster] if other is None else []
        if len(same_print) == 1:  # a note seen from one side joins those seen from both
            groups[key] = same_print[0]
        elif len(members[key]) >= fewest:
            for each in [key] if other is None else [key, (other, cluster)]:
                groups[each] = Place(next(numbers), 2 * sum(x.turned for x in members[each]) > len(members[each]))

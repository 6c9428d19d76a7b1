"""Strongly connected components, without recursion."""

from collections.abc import Iterable, Sequence


def components(successors: Sequence[Iterable[int]], roots: Iterable[int]) -> list[list[int]]:
    """The components reachable from the roots, each after all that it leads to (Tarjan).

    SciPy has this too, but does not promise the order, and takes longer to import than most
    games take to solve.
    """
    done = len(successors) + 2
    # 0 is unseen. Otherwise the lowest stack position, from 1, that the node is known to reach.
    low = [0] * len(successors)
    found: list[list[int]] = []
    stack: list[int] = []
    for root in roots:
        if low[root]:
            continue
        stack.append(root)
        low[root] = 1
        path = [(root, 1, iter(successors[root]))]
        while path:
            node, position, rest = path[-1]
            for successor in rest:
                reached = low[successor]
                if not reached:
                    stack.append(successor)
                    low[successor] = len(stack)
                    path.append((successor, len(stack), iter(successors[successor])))
                    break
                if reached < low[node]:
                    low[node] = reached
            else:
                path.pop()
                if low[node] == position:
                    found.append(sorted(stack[position - 1 :]))
                    for member in found[-1]:
                        low[member] = done
                    del stack[position - 1 :]
                elif low[node] < low[path[-1][0]]:
                    low[path[-1][0]] = low[node]
    return found


def cycles(successors: Sequence[Sequence[int]], found: Iterable[list[int]]) -> list[list[int]]:
    """The components in which a node can come back to itself."""
    return [nodes for nodes in found if len(nodes) > 1 or nodes[0] in successors[nodes[0]]]

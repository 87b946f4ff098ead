class Knapsack:
    """Items arrive one at a time, and each must be taken or left for good.

    Write `accept(value, weight, room, remaining)`. Values and weights are uniform from 0 to 1, `room` is the weight
    that can still be carried, and `remaining` items will follow. Return True to take the item. The score is the total
    value taken, and higher is better.
    """

    function = "accept"
    maximise = True

    def score(self, accept, rng):
        room, total = 10.0, 0.0
        for remaining, (value, weight) in zip(range(199, -1, -1), rng.random((200, 2)).tolist(), strict=True):
            if weight <= room and accept(value, weight, room, remaining):
                room, total = room - weight, total + value
        return total

def accept(value, weight, room, remaining, caution=1.0):
    """Ask for the value per weight at which the items still to come would just fill the room."""
    return value * (6 * room) ** 0.5 >= caution * weight * remaining**0.5

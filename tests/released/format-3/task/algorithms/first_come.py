def accept(value, weight, room, remaining):
    return True

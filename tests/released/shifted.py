def shifted(z):
    return 1 if z > 0.3 else -1

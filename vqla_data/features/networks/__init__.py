"""A backbone's files as a network: from normalised pixels [frames, 3, height, width] to a feature map for each of the
recipe's layers, [frames, channels, rows, columns].
"""

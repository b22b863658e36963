"""Optimal expected scores by `(board_size, suits)`, kept because the larger ones take minutes to compute."""

OPTIMA = {(16, 4): 1637.90}

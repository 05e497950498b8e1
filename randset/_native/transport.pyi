from randset._typing import Floats, Ints

def heaviest_tail(
    table: Floats, sign: float, rows: Ints, columns: Ints, row_masses: Floats, column_masses: Floats
) -> tuple[Floats, Floats]: ...

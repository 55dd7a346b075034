"""Reading source code: its documentation as prose, and its definitions under their names."""

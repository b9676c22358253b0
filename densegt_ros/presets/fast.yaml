# Live on a CPU, and quick offline runs. These are the defaults of every setting.

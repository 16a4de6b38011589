"""Random hard problems, each checked by an independent solver in extended precision."""

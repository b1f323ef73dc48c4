"""The judge of a bearing's life: a snapshot in, results and events out."""

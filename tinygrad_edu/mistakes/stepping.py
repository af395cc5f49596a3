def note_accumulation(total):
    pass

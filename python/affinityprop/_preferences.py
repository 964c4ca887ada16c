preference_path = preference_range = None

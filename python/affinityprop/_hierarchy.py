Hierarchy = hierarchy = None

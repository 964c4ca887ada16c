AffinityPropagation = affinity_propagation = None

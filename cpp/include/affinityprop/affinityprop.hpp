#pragma once

#include "affinityprop/bound.hpp"
#include "affinityprop/cluster.hpp"
#include "affinityprop/extraction.hpp"
#include "affinityprop/hierarchy.hpp"
#include "affinityprop/limit.hpp"
#include "affinityprop/local_search.hpp"
#include "affinityprop/preference_range.hpp"
#include "affinityprop/problem.hpp"
#include "affinityprop/propagate.hpp"
#include "affinityprop/quantile.hpp"
#include "affinityprop/similarity.hpp"
#include "affinityprop/sparse_points.hpp"

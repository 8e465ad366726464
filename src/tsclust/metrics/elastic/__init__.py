"""The elastic distances, DTW and MSM, which warp time within a band. Each SIMD lane computes another pair."""

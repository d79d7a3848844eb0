//! The C interface to the pools.

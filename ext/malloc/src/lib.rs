//! The malloc family, served by the pools.

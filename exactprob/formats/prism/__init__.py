"""Read the PRISM language into typed trees."""

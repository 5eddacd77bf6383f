"""Runs a Job on the libraries under test and reports what they did. Drivers observe and never judge."""

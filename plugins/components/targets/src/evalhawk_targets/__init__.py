"""Served models and HTTP apps as the target under test."""

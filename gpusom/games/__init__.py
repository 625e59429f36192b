"""The naming game and its rules, as lane functions."""

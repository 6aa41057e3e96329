"""Sweeps: tasks that replace one text with another in many places. Tether does that itself.

A small model rewrites one part of one file at a time, misses most of the places, and reports them all as done.
"""

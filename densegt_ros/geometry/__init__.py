"""Rays, normals, planes, gravity and poses."""

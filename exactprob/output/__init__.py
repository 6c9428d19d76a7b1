"""Answers as documents, charts and drawings, and safe writing."""

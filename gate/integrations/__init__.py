"""Thin fronts for Faust and Spark. Each needs the extra of its name."""

"""From a map to ranked, scored candidates: fitting, features, calibration, evaluation."""

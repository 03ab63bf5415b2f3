"""DICOM outputs. They need the `dicom` extra."""

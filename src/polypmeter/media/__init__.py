"""Files to frames: video, stills, masks and the endoscope's view."""

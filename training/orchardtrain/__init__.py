"""Training for orchardcam: labelled photos in, a quantized model folder out."""

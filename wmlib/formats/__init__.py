"""What image formats keep beside the pixels, where the encoder would lose it."""

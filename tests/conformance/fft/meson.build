conformance_groups += {'fft': files('fft.c')}

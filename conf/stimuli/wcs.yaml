kind: wcs
topics: 330

"""The runs of one state folder side by side: the table of lives, the Weibull fit and the campaign report."""

"""`report`: is a kernel fast, and if not, where does its time go?"""

"""What each operation says about the shapes around it.

A rule takes the result's ShapeVar, then the operands' and the options. Most state the result in
terms of the operands' sizes; since that is an equation, facts flow backward through it as well.
"""

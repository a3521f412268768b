apiVersion: v2
name: shop
description: An ordinary chart, plus the policy that places it
version: 1.0.0

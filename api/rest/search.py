from api.rest.endpoint import WORKSPACE, Endpoint
from notestore.operations.search import search

ENDPOINTS = [Endpoint("GET", WORKSPACE + "/search", search)]

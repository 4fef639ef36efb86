from django.contrib import admin
from django.urls import path
from rest_framework import routers, serializers, viewsets

from .models import Org, Product


class ProductInline(admin.StackedInline):
    model = Product
    extra = 1


class ProductSerializer(serializers.ModelSerializer):
    class Meta:
        model = Product
        fields = ["id", "org", "title", "manual", "photos"]


class Products(viewsets.ModelViewSet):
    queryset = Product.objects.order_by("pk")
    serializer_class = ProductSerializer


admin.site.register(Org, inlines=[ProductInline])
admin.site.register(Product, list_display=["title", "manual", "photos"])
router = routers.SimpleRouter()
router.register("products", Products)
urlpatterns = [path("admin/", admin.site.urls), *router.urls]
